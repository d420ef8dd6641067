package: orders.json5            # the export: a zip, a folder or a bare definition
rules:
  valueImportRules: values.json  # the very file that gets deployed
expect:
  - path: $.outputs[*].bucket
    ends_with: -prod
