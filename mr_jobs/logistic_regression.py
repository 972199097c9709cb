"""One iteration of logistic regression for every candidate subset (paper 4, equations 11 and 12).

Mapper:  blocks, theta                   -> (iteration, (temp, count))
Reducer: (iteration, [(temp, count)])    -> (iteration, (global theta, count))

The additive model is the same regression on a one-hot design, `CellDesign`.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from finmr.encoding.blocks import Block
from finmr.linear.additive.solver import AdditiveSolver
from finmr.linear.additive.state import AdditiveState, CellDesign, CellStatistics
from finmr.linear.design import Design
from finmr.linear.logistic import GradientStatistics, LogisticSolver, LogisticState
from finmr.linear.solver import Fit
from mr_jobs.support.block_job import BlockJob
from mr_jobs.support.job import sum_values

type LogisticFit = Fit[LogisticSolver | AdditiveSolver, LogisticState | AdditiveState]
type TempAndCount = tuple[list[GradientStatistics | CellStatistics], int]
type FitsAndCount = tuple[list[LogisticFit], int]


@dataclass(frozen=True)
class LogisticParams:
    design: Design | CellDesign
    fits: list[LogisticFit]
    iteration: int = 1


class LogisticRegressionJob(BlockJob[LogisticParams]):
    NAME = "logistic_regression"
    PARAMS = LogisticParams
    MAP_OUTPUT = TempAndCount
    OUTPUT = FitsAndCount

    def mapper(self, _: None, block: Block) -> None:
        self.accumulate_block(self.compute_temp, block)

    def compute_temp(self, block: Block) -> TempAndCount:
        design = self.params.design
        chunk = design.build_chunk(block.decode_batch(design.projection))
        return [fit.summarize_chunk(chunk) for fit in self.params.fits], len(chunk)

    def mapper_final(self) -> Iterator[tuple[int, TempAndCount]]:
        if temp_and_count := self.accumulator.get_total():
            yield self.params.iteration, temp_and_count

    def reducer(
        self, iteration: int, values: Iterator[TempAndCount]
    ) -> Iterator[tuple[int, FitsAndCount]]:
        temps, count = sum_values(values)
        pairs = zip(self.params.fits, temps, strict=True)
        yield iteration, ([fit.apply_summary(temp, count) for fit, temp in pairs], count)

    def format_records(self, records: Iterable[tuple[int, FitsAndCount]]) -> Iterator[str]:
        for iteration, (fits, count) in records:
            yield f"iteration {iteration}, {count} rows"
            for state in (fit.state for fit in fits):
                yield f"objective {state.objective:.6g}, converged: {state.converged}"
                if isinstance(self.params.design, Design):
                    yield f"  theta: {self.params.design.format_coefficients(state.theta)}"


if __name__ == "__main__":
    LogisticRegressionJob.run()
