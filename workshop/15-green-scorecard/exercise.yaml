minutes: 20
file: consumer.star
kind: consumer
trials: [rewritten-rows, truncate, kill-mid-snapshot, kill-undelivered, table-types]
then: ["*"]
hints:
  - Each of the five trials fails for a bug of its own. Two of the bugs say that a thing is done before it is.
  - "rewritten-rows: one transaction inserts a row and then deletes it. In what order does the sink hear of that?"
  - "truncate: which kinds of message does follow collect, and which does store handle?"
  - "table-types: what is the value of \"\" or None?"
  - "kill-mid-snapshot and kill-undelivered: move remember below the copy, and confirm below store."
learned: >-
  Every one of these bugs passes a simple test. Store before you confirm, keep the order, pass on every kind of
  change, and leave values alone. To score a pipeline of your own, in any language: lab scorecard --help
