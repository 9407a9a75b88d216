#!/usr/bin/env python3
"""Tunes numeric flags of the search with Optuna, by the measure of move_loss.py.

The best trial owes part of its lead to luck, so it is tried again on other positions. Even then
only a match can confirm it. The same command resumes.
"""

import argparse
import statistics

import optuna
from move_loss import Trials, describe, trial_parser


def as_flags(values: dict[str, float]) -> str:
    return " ".join(f"--{name}={round(value, 4)}" for name, value in values.items())


def parse_range(text: str) -> tuple[str, int | float, int | float]:
    name, low, high = text.split(":")
    number = float if "." in low + high else int
    return name, number(low), number(high)


def main() -> None:
    parser = trial_parser(__doc__)
    parser.add_argument(
        "--range",
        required=True,
        action="append",
        type=parse_range,
        metavar="FLAG:LOW:HIGH",
        help="such as cpuct:1.0:3.0. Without a point, it takes whole numbers",
    )
    parser.add_argument("--trials", default=50, type=int)
    parser.add_argument("--study", default="tuning.db", help="keeps the trials")
    args = parser.parse_args()
    trials = Trials(args)
    baseline = trials.moves(args.baseline)

    def mean_gain(trial: optuna.Trial) -> float:
        for name, low, high in args.range:
            suggest = trial.suggest_int if isinstance(low, int) else trial.suggest_float
            suggest(name, low, high)
        setting = f"{args.baseline} {as_flags(trial.params)}"
        return statistics.mean(trials.gains(trials.moves(setting), baseline))

    # Trials are comparable only on the same question.
    question = [args.games.name, args.positions, args.seed, args.depth, args.baseline]
    study = optuna.create_study(
        study_name=repr([*question, args.common, args.range]),
        storage=f"sqlite:///{args.study}",
        direction="maximize",
        load_if_exists=True,
    )
    finished = study.get_trials(states=[optuna.trial.TrialState.COMPLETE])
    study.optimize(mean_gain, n_trials=max(args.trials - len(finished), 0))

    best = f"{args.baseline} {as_flags(study.best_params)}".strip()
    others = Trials(argparse.Namespace(**vars(args) | {"seed": args.seed + 1}))
    print(f"{best}: {describe(others.gains(others.moves(best), others.moves(args.baseline)))}")


if __name__ == "__main__":
    main()
