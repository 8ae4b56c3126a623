from tfssl.runtime import own_process

own_process()

import hypothesis
import pytest
import tensorflow as tf

from tfssl.cli import command

# A second logical device stands in for a second GPU.
tf.config.set_logical_device_configuration(
    tf.config.list_physical_devices("CPU")[0], [tf.config.LogicalDeviceConfiguration()] * 2
)
hypothesis.settings.register_profile("quick", max_examples=25, derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture(scope="session")
def one_device():
    return tf.distribute.MirroredStrategy(["CPU:0"])


@pytest.fixture
def run(capsys):
    """Runs a command's module with flags, and gives its exit code, standard output and standard error."""

    def run(verb, *arguments, **flags):
        arguments += tuple(f"--{name}={value}" for name, value in flags.items())
        return command.run(verb.__doc__, verb.define, verb.main, arguments), *capsys.readouterr()

    return run


@pytest.fixture
def refused(run):
    """Runs a command that must fail with one line, and gives that line."""

    def refused(verb, *arguments, **flags):
        code, _, message = run(verb, *arguments, **flags)
        assert code == 1
        assert message.startswith("Error: ")
        assert message.count("\n") == 1
        return message

    return refused
