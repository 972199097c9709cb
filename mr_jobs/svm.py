"""One round of the linear SVM (paper 4, section 4).

Mapper:  blocks, W                       -> (key, ({local W, local SV}, count))
Reducer: (key, [{local W, local SV}])    -> (key, (global {W, SV}, count))

`CascadeSolver` (--paper) trains an SVM on each block. The default, `SvmSolver`, bounds the size of
the local {W, SV} instead. Both reach the same optimum.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from finmr.encoding.blocks import Block
from finmr.linear.cascade import CascadeSolver, CascadeState, LocalCascadeSvms
from finmr.linear.design import Design
from finmr.linear.solver import Fit
from finmr.linear.svm import LocalSvm, SvmSolver, SvmState
from mr_jobs.support.block_job import BlockJob
from mr_jobs.support.job import sum_values

type SvmFit = Fit[SvmSolver | CascadeSolver, SvmState | CascadeState]
type LocalSvmsAndCount = tuple[list[LocalSvm | LocalCascadeSvms], int]
type FitsAndCount = tuple[list[SvmFit], int]


@dataclass(frozen=True)
class SvmParams:
    design: Design
    fits: list[SvmFit]
    iteration: int = 1


class SvmJob(BlockJob[SvmParams]):
    NAME = "svm"
    PARAMS = SvmParams
    MAP_OUTPUT = LocalSvmsAndCount
    OUTPUT = FitsAndCount

    def mapper(self, _: None, block: Block) -> None:
        self.accumulate_block(self.compute_local_svms, block)

    def compute_local_svms(self, block: Block) -> LocalSvmsAndCount:
        design = self.params.design
        chunk = design.build_chunk(block.decode_batch(design.projection))
        return [fit.summarize_chunk(chunk) for fit in self.params.fits], len(chunk)

    def mapper_final(self) -> Iterator[tuple[int, LocalSvmsAndCount]]:
        if local_svms_and_count := self.accumulator.get_total():
            yield self.params.iteration, local_svms_and_count

    def reducer(
        self, key: int, values: Iterator[LocalSvmsAndCount]
    ) -> Iterator[tuple[int, FitsAndCount]]:
        merged, count = sum_values(values)
        pairs = zip(self.params.fits, merged, strict=True)
        yield key, ([fit.apply_summary(total, count) for fit, total in pairs], count)

    def format_records(self, records: Iterable[tuple[int, FitsAndCount]]) -> Iterator[str]:
        for key, (fits, count) in records:
            yield f"round {key}, {count} rows"
            for state in (fit.state for fit in fits):
                yield f"objective {state.objective:.6g}, within {state.gap:.1e} of the optimum"
                yield f"  W: {self.params.design.format_coefficients(state.theta)}"
                yield f"  SV: {state.support_vector_count}"


if __name__ == "__main__":
    SvmJob.run()
