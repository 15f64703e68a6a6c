"""`python small_demo.py ARGUMENT...` is corrwatch, with small windows in its demo."""

from corrwatch.cli import main
from corrwatch.tuning import tune_process

if __name__ == "__main__":
    tune_process()  # The command does so before these imports.
    from flows.service import demo
    from tests.support.simulated import SMALL_WINDOWS

    settings_from = demo.settings_from

    def with_small_windows(kinds, **given):
        return settings_from(
            kinds, **given | {name: given[name] | own for name, own in SMALL_WINDOWS.items()}
        )

    demo.settings_from = with_small_windows
    main()
