"""Figures beside their targets, printed as scorecard.hpp prints them."""

import re
from dataclasses import dataclass, field

ROW = re.compile(r"^(met|MISSED) +(\S+) +([<>]=) +(\S+) +(.*)$", re.MULTILINE)


@dataclass
class Row:
    what: str
    figure: float
    relation: str
    target: float
    met: bool

    @property
    def verdict(self) -> str:
        return "met" if self.met else "MISSED"


@dataclass
class Scorecard:
    rows: list[Row] = field(default_factory=list)

    def at_most(self, what: str, figure: float, target: float) -> None:
        self.rows.append(Row(what, figure, "<=", target, figure <= target))

    def at_least(self, what: str, figure: float, target: float) -> None:
        self.rows.append(Row(what, figure, ">=", target, figure >= target))

    def print(self) -> None:
        print(f"\n{'measured':>16}{'target':>11}")
        for row in self.rows:
            print(
                f"{row.verdict:6} {row.figure:9.4g}  {row.relation} {row.target:6.4g}  {row.what}"
            )


def read_rows(output: str) -> list[Row]:
    return [
        Row(what, float(figure), relation, float(target), verdict == "met")
        for verdict, figure, relation, target, what in ROW.findall(output)
    ]
