"""Runs the examples in docstrings."""

import doctest


class _WhereOutputIsShown(doctest.OutputChecker):
    def check_output(self, want, got, flags):
        return not want or super().check_output(want, got, flags)


def failed_examples(documented, names):
    """Count the failures in these objects' docstrings. An example without output must only run."""
    runner = doctest.DocTestRunner(_WhereOutputIsShown(), verbose=False)
    for each in documented:
        for examples in doctest.DocTestFinder().find(each, globs=names):
            runner.run(examples)
    assert runner.tries
    return runner.failures
