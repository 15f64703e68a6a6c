"""The floor under any Python consumer: it takes messages as the service does, and looks at none."""

from confluent_kafka import Consumer

from benchmarks.peers.job import Job
from connectors.kafka.reports import PIECE_MESSAGES

if __name__ == "__main__":
    job, seen = Job.given(), 0
    consumer = Consumer(job.client_config())
    consumer.subscribe([job.topic])
    while seen < job.count:
        seen += len(consumer.consume(min(PIECE_MESSAGES, job.count - seen), 1))
    consumer.close()
    job.finish({"messages": seen})
