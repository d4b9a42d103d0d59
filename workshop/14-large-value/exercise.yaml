minutes: 10
file: consumer.star
kind: consumer
trials: [unchanged-toast, key-change-toast]
hints:
  - UNCHANGED does not mean NULL. Who still has the value?
  - The sink keeps a column that an update leaves out. Leave out those that are UNCHANGED, but not those that are None.
  - When the key changes, the delete throws away the only copy of the value. Give sink.update the old key instead.
learned: >-
  An update's event need not hold the whole row. Keep "unchanged" apart from NULL all the way to the sink, and
  move a row to its new key rather than delete it. REPLICA IDENTITY FULL puts the value in the log, in the old row,
  at the price of logging it with every update.
