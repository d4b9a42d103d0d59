minutes: 20
file: consumer.star
kind: consumer
trials: [snapshot-updates, snapshot-again, kill-mid-snapshot]
hints:
  - A row changes after the copy has begun, and before the slot is made. Which of the two has that change?
  - Make the slot first, and give its snapshot to select. Now the consumer is killed half-way through. What does slot_exists() say when it starts again?
  - Remember that the copy has finished, and until then begin again from nothing, with a new slot and an empty table in the sink.
learned: >-
  Make the slot first and copy under its snapshot, so that each change is in the copy or in the stream. A slot
  does not prove that the copy finished: record that yourself, and until then start over from an empty table.
