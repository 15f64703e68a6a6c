"""A scene made ready for sequences: its history, its steps and its undisturbed run."""

import shutil
from bisect import bisect_left
from pathlib import Path
from tempfile import TemporaryDirectory

from corrwatch.archive import Archive
from corrwatch.clock import iso
from tests.faults.model.in_process import InProcess
from tests.faults.model.play import Play, stored
from tests.faults.model.promises import Broken, Promises, due, market_alerts
from tests.faults.model.scenes import MARKETS
from tests.faults.model.sequences import faults_of


class Model:
    def __init__(self, scene, folder):
        self.scene, self._folder = scene, folder
        scene.backfill(folder / "history", 0, scene.start)
        scene.backfill(shutil.copytree(folder / "history", folder / "complete"), scene.start, scene.end)
        with Archive(folder / "complete") as archive:
            self.backfilled = {market: stored(archive, scene, market) for market in MARKETS}
        real = [one for alerts, _ in self.backfilled.values() for one in market_alerts(alerts)]
        self.times = scene.steps(due(one) for one in real if due(one) > scene.start)
        steps = list(self._play([], 0, InProcess))
        self.undisturbed = {market: [step[market] for step in steps] for market in MARKETS}

    def faults(self, seed):
        alert_steps = {
            market: [
                bisect_left(self.times, one.alert.time) for one in steps[-1].alerts if one.status == "raised"
            ]
            for market, steps in self.undisturbed.items()
        }
        return faults_of(seed, len(self.times), alert_steps)

    def check(self, faults, seed=0, stage=InProcess):
        """Raises `Broken` at the first step that breaks a promise."""
        promises = {market: Promises(self.scene.start, self.undisturbed[market]) for market in MARKETS}
        steps = self._play(faults, seed, stage)
        try:
            for step in steps:
                for market in MARKETS:
                    promises[market].check(step[market])
            for market in MARKETS:
                promises[market].check_end()
        except Broken as broken:
            broken.add_note(
                "\n".join([f"In {market}, with {self.scene.name} and:", *map(self._told, faults)])
            )
            raise
        finally:
            steps.close()

    def _told(self, fault):
        return f"{fault}, from {iso(self.times[fault.steps.start])} to {iso(self.times[fault.steps.stop])}"

    def _play(self, faults, seed, stage):
        with TemporaryDirectory(dir=self._folder) as folder, stage(Path(folder)) as staged:
            shutil.copytree(self._folder / "history", staged.data_dir, dirs_exist_ok=True)
            yield from Play(staged, self.scene, faults, seed).through(self.times)
