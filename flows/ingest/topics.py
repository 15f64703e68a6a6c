"""Which topics a market reads, and how."""

from connectors.decoding.avro import Registry
from connectors.decoding.mapping import Mapping
from connectors.decoding.messages import MessageReader
from connectors.kafka.offsets import OffsetPoller
from corrwatch.settings.market import MarketSettings
from corrwatch.settings.service import KafkaSettings, Settings
from corrwatch.settings.watches import Market
from flows.markets import facts_of


def topics_of(section: MarketSettings) -> list[str]:
    """The user's own topics, and the native one, through which feeds and `publish` can always add rows."""
    return list(dict.fromkeys([*section.topics, section.native_topic]))


def awaited_topics(section: MarketSettings) -> list[str]:
    """Those without which the market cannot be read whole."""
    return list(section.topics or [section.native_topic])


def mapping_of(section: MarketSettings) -> Mapping | None:
    mapped = section.fields or section.rows or section.where
    return Mapping(section.fields, section.rows, section.where) if mapped else None


def mapped_topics(section: MarketSettings) -> list[str]:
    """A mapping with no topics of its own describes the native topic."""
    return awaited_topics(section) if mapping_of(section) else []


def message_readers(market: Market, kafka: KafkaSettings) -> dict[str, MessageReader]:
    section, reader = market.settings, facts_of(market.kind).reader
    mapping, mapped = mapping_of(section), mapped_topics(section)
    readers = {topic: reader(mapping if topic in mapped else None) for topic in topics_of(section)}
    if config := kafka.registry_config():
        registry = Registry(config)
        return {topic: reader.with_registry(registry) for topic, reader in readers.items()}
    return readers


def wanted_topics(settings: Settings) -> tuple[list[str], list[str]]:
    """Every market's topics, and the awaited ones among them."""
    sections = [market.settings for market in settings.markets.values()]
    topics = dict.fromkeys(topic for section in sections for topic in topics_of(section))
    return list(topics), [topic for section in sections for topic in awaited_topics(section)]


def poll_offsets(settings: Settings) -> OffsetPoller:
    return OffsetPoller(settings.kafka.client_config(), *wanted_topics(settings))
