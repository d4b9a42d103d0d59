"""Prints each message of the slot, and then confirms it."""

import os

import psycopg2
from psycopg2.extras import LogicalReplicationConnection, ReplicationMessage


def consume(message: ReplicationMessage) -> None:
    print(message.payload, flush=True)
    message.cursor.send_feedback(flush_lsn=message.data_start)


# The connection comes from PGHOST and its like.
cursor = psycopg2.connect("", connection_factory=LogicalReplicationConnection).cursor()
cursor.start_replication(os.environ["LAB_SLOT"], decode=True, options={"format-version": "2"})
cursor.consume_stream(consume)
