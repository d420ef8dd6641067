flowmap:
  image: python:3.13
  script:
    - pip install "$FLOWMAP_SOURCE"
    - pytest --flowmap --junitxml=out/junit.xml --flowmap-report=out/flowmap.html
  artifacts:
    when: always
    expose_as: Promotion plan
    paths: [out/flowmap.html]
    reports:
      junit: out/junit.xml
