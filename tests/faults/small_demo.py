"""`python small_demo.py ARGUMENT...` is corrwatch, with small windows in its demo."""

from corrwatch.cli import main
from flows.service import demo
from tests.support.simulated import SMALL_WINDOWS

if __name__ == "__main__":
    settings_from = demo.settings_from

    def with_small_windows(kinds, **given):
        return settings_from(
            kinds, **given | {name: given[name] | own for name, own in SMALL_WINDOWS.items()}
        )

    demo.settings_from = with_small_windows
    main()
