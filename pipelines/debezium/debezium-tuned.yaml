base: debezium.yaml
name: debezium-tuned
about: the same, set to report a TRUNCATE, read unchanged large values, and keep NULL and NaN
files:
  more.properties: |
    skipped.operations=none
    decimal.handling.mode=string
    interval.handling.mode=string
    converter.replace.null.with.default=false
    post.processors=reselect
    post.processors.reselect.type=io.debezium.processors.reselect.ReselectColumnsPostProcessor
    post.processors.reselect.reselect.null.values=false
