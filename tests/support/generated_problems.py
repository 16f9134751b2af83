"""Random DISPLIB problems that have a solution: trains both ways on a single track with loops."""

from random import Random


def problem(seed):
    draws = Random(seed)
    stations, release = draws.randint(1, 4), draws.choice([0, 0, 3])
    trains = [_train(draws, stations, release, number) for number in range(draws.randint(2, 6))]
    objective = [
        {
            "type": "op_delay",
            "train": number,
            "operation": operation,
            "threshold": draws.randint(0, 60),
            "coeff": draws.randint(0, 3),
            "increment": draws.choice([0, 0, 20]),
        }
        for number, train in enumerate(trains)
        for operation in (len(train) - 1, draws.randrange(len(train)))
    ]
    return {"trains": trains, "objective": objective}


def _train(draws, stations, release, number):
    """The first train each way may start on the line. Others start off it, some with a switch as a second resource."""
    steps = [[["line0"]]]
    for station in range(stations):
        switch = [f"switch{station}"] * draws.randint(0, 1)
        steps += [[[f"main{station}"], [f"loop{station}", *switch]], [[f"line{station + 1}", *switch]]]
    steps = steps[:: -1 if number % 2 else 1]
    steps = [*([] if number < 2 and draws.random() < 0.5 else [[[]]]), *steps, [[]]]
    operations = []
    for step, following in zip(steps, [*steps[1:], []], strict=True):
        first_after = len(operations) + len(step)
        for names in step:
            resources = [{"resource": name, "release_time": draws.randint(0, release)} for name in names]
            operations.append(
                {
                    "min_duration": draws.choice([0, 1, 4, 9]),
                    "start_lb": draws.choice([0, 0, draws.randint(0, 30)]),
                    "resources": resources,
                    "successors": list(range(first_after, first_after + len(following))),
                }
            )
    operations[0] |= {"start_lb": 0, "start_ub": 0}
    return operations
