"""Runs the public contract tests on each of the built-in components."""


def for_each(namespace, contract, attributes_by_name):
    """Adds a subclass of the contract to a test module for each name, with those attributes."""
    for name, attributes in attributes_by_name.items():
        attributes = {"component": name, "__module__": namespace["__name__"], **attributes}
        namespace[f"Test_{name}"] = type(f"Test_{name}", (contract,), attributes)
