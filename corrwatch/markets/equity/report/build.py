"""The thesis's analysis of the archive."""

from collections.abc import Iterator
from datetime import date

from analytics.equity.noise import horizon
from connectors.errors import InputError
from corrwatch.archive import WatchArchive
from corrwatch.clock import to_date
from corrwatch.markets.equity.load import Epochs, epochs, read_returns
from corrwatch.markets.equity.report import spectral_sections, state_sections
from corrwatch.markets.equity.report.alert_record import alert_record, alerts_section
from corrwatch.markets.equity.report.analysis import EquityAnalysis, analyse, most_states
from corrwatch.markets.equity.report.turbulence_section import scored_sessions, turbulence_section
from corrwatch.markets.equity.returns import ReturnHistory
from corrwatch.markets.equity.sectors import read_sectors
from corrwatch.markets.equity.settings import EquitySettings
from corrwatch.markets.report_range import check_range
from corrwatch.markets.stored import day_range
from corrwatch.visual.report import Report, ReportRequest, Section
from corrwatch.visual.tables import Stat, Table, display

SOURCE = "a thesis on the market states of the S&P 500, which builds on Münnix et al. (2012)."


def build(archive: WatchArchive, settings: EquitySettings, request: ReportRequest) -> Report:
    """One fit over the range at the monitor's length of epoch, and one at twice that if the range allows."""
    sectors = read_sectors(request.options.get("sectors") or settings.sectors)
    check_range(archive, request.start, request.end)
    returns, notes = read_returns(archive, settings, request.start, request.end, lead=2 * settings.epoch - 1)
    chosen = _enough_epochs(returns, settings, request.start)
    caveats = []
    if (most := most_states(chosen)) < settings.states:
        caveats.append(
            f"This report fits {most} states in place of {settings.states}, since only {most} of its "
            f"{len(chosen.dates)} epochs share no return. Widen the dates for more."
        )
        settings = settings.model_copy(update={"states": most})
    main, whole = analyse(chosen, settings, sectors), horizon(chosen.returns)

    doubled = settings.model_copy(
        update={"epoch": 2 * settings.epoch, "max_missing": 2 * settings.max_missing}
    )
    chosen = epochs(returns, doubled, request.start)
    analyses = [main, analyse(chosen, doubled, sectors)] if most_states(chosen) >= settings.states else [main]
    record = alert_record(archive, main)
    scored = scored_sessions(archive, *main.dates[[0, -1]].astype(int).tolist())
    doubts = [(to_date(day), note) for day, note in notes]

    def sections() -> Iterator[Section]:
        yield state_sections.states(analyses)
        yield turbulence_section(scored)
        yield alerts_section(record)
        yield state_sections.mean_matrices(analyses)
        yield state_sections.transitions(analyses)
        yield state_sections.choice_of_k(analyses)
        yield spectral_sections.eigenvalues(analyses)
        yield spectral_sections.noise(analyses, whole)
        yield spectral_sections.market_mode(analyses, whole, settings.report_power_map)
        yield spectral_sections.eigenvectors(analyses)
        yield state_sections.features(analyses)
        if doubts:
            yield Section("Moves that were set aside", tables=[Table("By session", ["Date", "Note"], doubts)])

    data = main.data() | {
        "doubled": analyses[1].data() if analyses[1:] else None,
        "whole_range": {
            "market_share": whole.market_share,
            "covariance_market_share": whole.covariance_market_share,
            "noise": {"band": whole.bulk.band, "eigenvalues_above": whole.bulk.above},
            "sector_matrix": main.sectors.matrix(whole.matrix),
            "residual_sector_matrix": main.sectors.matrix(whole.residual),
        },
        "monitor": record,
        "turbulence": scored,
        "notes": doubts,
        "hindsight": True,
    }
    summary = (
        f"{len(main.dates):,} epochs of {main.q} daily returns, from {main.dates[0]} to {main.dates[-1]}. "
        f"They cover {len(main.symbols):,} of {len(returns.symbols):,} stocks: those present in "
        f"{settings.coverage:.0%} of the epochs, {settings.model_symbols} at most."
    )
    if not sectors:
        summary += " Name a file with --sectors to see them by sector."
    if sectors and (unlisted := [symbol for symbol in main.symbols if symbol not in sectors]):
        caveats.append(f"The sectors file lacks {len(unlisted)} of the stocks, such as {unlisted[0]}.")
    return Report("Market states of stocks", summary, data, sections, _highlights(main), SOURCE, caveats)


def _enough_epochs(returns: ReturnHistory, settings: EquitySettings, start: date | None) -> Epochs:
    """Those of the range, if two of them share no return. Too few sessions or stocks raise InputError."""
    q = settings.epoch
    if (sessions := int((returns.days[q - 1 :] >= day_range(start, None)[0]).sum())) <= q:
        raise InputError(
            f"Market states need {q + 1} sessions that each end an epoch of {q} returns, and this range has "
            f"{sessions}: load more history, or widen the dates."
        )
    return epochs(returns, settings, start).at_least(q + 1)


def _highlights(main: EquityAnalysis) -> list[Stat]:
    states, spectra = main.study.states, main.study.spectra
    return [
        Stat(
            "Last state", f"{states.labels[-1]} of {len(main.states)}", f"on {main.dates[-1]}, with hindsight"
        ),
        Stat(
            "Mean correlation",
            display(spectra.mean_correlation[-1], ".2f"),
            f"on that day; {display(spectra.mean_correlation.mean(), '.2f')} over the range",
        ),
        Stat(
            "Time in the top state",
            display(states.days[-1] / len(main.dates), ".0%"),
            f"{states.days[-1]:,} days",
        ),
        Stat("Largest λ₁", spectra.eigenvalues[main.peak, 0], f"on {main.dates[main.peak]}"),
    ]
