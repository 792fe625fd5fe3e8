"""What a replay has made, in a line for each product."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import repeat

from edged.pipeline.pipeline import Output
from edged.science.flags import Flag, words


@dataclass
class Summary:
    made: Counter[str] = field(default_factory=Counter)
    # By product: how many have each mix of `usable`, flags and model.
    _kinds: dict[str, Counter[tuple[bool, int, str]]] = field(default_factory=dict)
    files: Counter[str] = field(default_factory=Counter)  # by what became of them

    def add(self, output: Output) -> None:
        for name, results in output.results:
            self.made[name] += len(results.time_s)
            model = f"{results.model.name} {results.model.version}" if results.model else ""
            rows = zip(results.usable.tolist(), results.flags.tolist(), repeat(model))
            self._kinds.setdefault(name, Counter()).update(rows)

    def include(self, other: "Summary") -> None:
        self.made += other.made
        self.files += other.files
        for name, kinds in other._kinds.items():
            self._kinds.setdefault(name, Counter()).update(kinds)

    def lines(self) -> Iterator[str]:
        for name, kinds in sorted(self._kinds.items()):
            flags: dict[bool, Counter[str]] = {True: Counter(), False: Counter()}
            models, usable_count = Counter[str](), 0
            for (usable, bits, model), count in kinds.items():
                flags[usable].update(dict.fromkeys(words(Flag, bits), count))
                models[model] += count
                usable_count += count * usable
            parts = [f"{name}: {self.made[name]:,}, of which {usable_count:,} usable"]
            parts += [f"flags on those: {_listed(flags[True])}"] * bool(flags[True])
            parts += [f"the others: {_listed(flags[False])}"] * bool(flags[False])
            parts += [f"models: {_listed(models)}"] * (len(models) > 1)
            yield "; ".join(parts)


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{word} {count:,}" for word, count in counts.most_common())
