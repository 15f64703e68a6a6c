"""Which topics a market reads, and how."""

from collections.abc import Sequence

from connectors.decoding.avro import Registry
from connectors.decoding.mapping import Mapping
from connectors.decoding.messages import MessageReader
from connectors.kafka.offsets import OffsetPoller
from corrwatch.sections import MarketSettings
from corrwatch.settings import Settings
from flows.market import Market


def topics_of(section: MarketSettings) -> list[str]:
    """The user's own topics, and the native one, through which feeds and `publish` can always add rows."""
    return list(dict.fromkeys([*section.topics, section.native_topic]))


def awaited_topics(section: MarketSettings) -> list[str]:
    """Those whose absence is worth a line in the log."""
    return list(section.topics or [section.native_topic])


def mapping_of(section: MarketSettings) -> Mapping | None:
    mapped = section.fields or section.rows or section.where
    return Mapping(section.fields, section.rows, section.where) if mapped else None


def mapped_topics(section: MarketSettings) -> list[str]:
    """A mapping with no topics of its own describes the native topic."""
    return awaited_topics(section) if mapping_of(section) else []


def message_readers(market: Market, settings: Settings) -> dict[str, MessageReader]:
    section = settings.market(market.name)
    mapping, mapped = mapping_of(section), mapped_topics(section)
    readers = {topic: market.reader(mapping if topic in mapped else None) for topic in topics_of(section)}
    if config := settings.kafka.registry_config():
        registry = Registry(config)
        return {topic: reader.with_registry(registry) for topic, reader in readers.items()}
    return readers


def watch_topics(markets: Sequence[Market], settings: Settings) -> OffsetPoller:
    sections = [settings.market(market.name) for market in markets]
    return OffsetPoller(
        settings.kafka.client_config(),
        topics=list(dict.fromkeys(topic for section in sections for topic in topics_of(section))),
        awaited=[topic for section in sections for topic in awaited_topics(section)],
    )
