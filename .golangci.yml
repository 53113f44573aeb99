version: "2"
linters:
  default: standard
  enable: [errorlint, misspell, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    misspell:
      mode: restricted
run:
  timeout: 10m
  allow-parallel-runners: true
