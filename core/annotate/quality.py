"""Signs in a run's samples that its deltas measure something other than the rephrasing."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rarscope.core.annotate.grading import last_boxed
from rarscope.core.annotate.replies import Sample
from rarscope.core.data.errors import Notice

_SHARE_WORTH_A_WARNING = 0.1
_SAMPLING_ADVICE = (
    "Unless answers are very short, the server is not sampling, and k samples hold the information of one. Check "
    "--temperature; transformers serve also needs do_sample in --extra-body (see docs/annotate.md)."
)


@dataclass
class QualityWatch:
    warn: Callable[[Notice], None]
    prompts: int = 0
    identical_prompts: int = 0
    answers: int = 0
    capped_answers: int = 0
    unboxed_answers: int = 0
    rewrites: int = 0
    boxed_rewrites: int = 0
    capped_rewrites: int = 0
    empty_rewrites: int = 0

    def see_answers(self, samples: Sequence[Sample]) -> None:
        self.prompts += 1
        self.answers += len(samples)
        self.capped_answers += sum(sample.capped for sample in samples)
        self.unboxed_answers += sum(not sample.capped and last_boxed(sample.text) is None for sample in samples)
        if len(samples) > 1 and len({sample.text for sample in samples}) == 1:
            self.identical_prompts += 1
            if self.identical_prompts == 1:  # at once, before hours are spent on it
                message = f"All {len(samples)} samples of a prompt came back identical. {_SAMPLING_ADVICE}"
                self.warn(Notice("identical_samples", message))

    def see_rewrite(self, rewrite: Sample) -> None:
        self.rewrites += 1
        self.boxed_rewrites += "\\boxed" in rewrite.text
        self.capped_rewrites += rewrite.capped
        self.empty_rewrites += not rewrite.text.strip()

    def report(self) -> None:
        """Warn with the totals of this run."""
        many_answers = _SHARE_WORTH_A_WARNING * self.answers
        findings = [
            ("identical_samples", self.identical_prompts, 1, self.prompts, "prompts gave identical samples."),
            (
                "capped_answers",
                self.capped_answers,
                many_answers,
                self.answers,
                "answers hit the token cap and count as wrong, so the deltas partly measure brevity.",
            ),
            (
                "unboxed_answers",
                self.unboxed_answers,
                many_answers,
                self.answers,
                "answers ended without a \\boxed{} and count as wrong, so the deltas partly measure format.",
            ),
            (
                "boxed_rewrites",
                self.boxed_rewrites,
                0,
                self.rewrites,
                "rewrites hold \\boxed: they may solve the problem rather than restate it.",
            ),
            ("capped_rewrites", self.capped_rewrites, 0, self.rewrites, "rewrites hit the token cap and were cut."),
            ("empty_rewrites", self.empty_rewrites, 0, self.rewrites, "rewrites are empty."),
        ]
        for code, count, tolerated, total, finding in findings:
            if count > tolerated:
                self.warn(Notice(code, f"{count:,} of {total:,} {finding}"))
