def pytest_addoption(parser):
    group = parser.getgroup("chaos")
    group.addoption("--turns", type=int, default=300, help="the fewest turns to take")
    group.addoption("--faults", type=int, help="how many faults to inject; by default, one of each kind")
    group.addoption("--seed", type=int, default=1, help="chooses the turns and the faults")
