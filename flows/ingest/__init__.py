"""The first stage, which all kinds share: Kafka or files -> decode -> facts -> archive."""
