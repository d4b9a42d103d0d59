base: postgres-js.yaml
name: postgres-js-tuned
about: the same with a permanent slot, and with timestamps as text
command: [node, "${LAB_TOOL}/print-events.js", --tuned]
