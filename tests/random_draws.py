"""What the kinds of random job share: their choices, and a run within a small budget."""

from binding import FaroutError, Status

PLAIN = {"manhattan": "cityblock", "chebyshev": "chebyshev", "hamming": "hamming"}
ANGULAR = ["cosine", "correlation", "angle"]
METRICS = ["euclidean"] * 7 + [*PLAIN, *ANGULAR, "minkowski:1.5", "minkowski:3"]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def log_uniform(rng, low, high):
    return int(low * ((high + 1) / low) ** rng.random())


def draw_weights(rng, options, columns):
    """For a few columns, in some of the jobs that take them."""
    if options["metric"] == "hamming" or "window" in options or rng.random() < 0.8:
        return {}
    weights = [0, 0.1, 0.5, 3, 1000]
    return {"weight": {int(rng.integers(columns)): pick(rng, weights) for _ in range(3)}}


def draw_resources(rng, device):
    resources = {"device": device, "threads": pick(rng, [1, 1, 2, 3, 7])}
    if rng.random() < 0.6:
        resources["memory"] = pick(rng, [128, 256, 512, 1024, 4096]) * 1024
    return resources


def run_within(resources, run, *arguments, **options):
    """Within the least of the doubled budgets that is accepted, which it leaves in `resources`."""
    while True:
        try:
            return run(*arguments, **options, **resources)
        except FaroutError as error:
            if error.status != Status.MEMORY or resources.get("memory", 2**30) >= 2**30:
                raise
            resources["memory"] *= 2
