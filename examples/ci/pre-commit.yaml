repos:
  - repo: local
    hooks:
      - id: flowmap
        name: flowmap
        entry: pytest --flowmap -q
        language: system
        pass_filenames: false
        always_run: true
