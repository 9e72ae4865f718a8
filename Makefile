# Each target sets up what it needs in .venv/. With ROS_DISTRO set, that is on top of the sourced ROS, by colcon.
PYTHON ?= $(if $(ROS_DISTRO),/usr/bin/python3,python$(file <.python-version))
export PYTHON

BUILD_INPUTS := CMakeLists.txt package.xml setup.py setup.cfg requirements/core.txt requirements/ros-wheels.txt \
	$(shell find msg srv action launch config scripts standard_interfaces -type f -not -name '*.pyc')
SOURCES := $(shell find ortho_recognition -type f -not -path '*/__pycache__/*' -not -name '*.so' \
	-not -path '*/msg/*' -not -path '*/srv/*' -not -path '*/action/*')
DONE := .venv/done

.PHONY: demo setup test lint benchmark gazebo setup-gazebo setup-test

demo: $(DONE)/prepared
	.venv/bin/ortho demo

setup: $(DONE)/prepared $(DONE)/arm $(DONE)/research $(DONE)/words

setup-test: setup $(DONE)/test

setup-gazebo: $(DONE)/prepared $(DONE)/arm $(DONE)/gazebo

test: setup-test
	. .venv/bin/activate && pytest $(ARGS)

lint: $(DONE)/test
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

benchmark: setup-test
	. .venv/bin/activate && PYTHONPATH=test:$$PYTHONPATH python benchmarks/$(NAME).py $(ARGS)

gazebo: setup-gazebo
	.venv/bin/ortho serve-a-drink --sim --film serve_a_drink.mp4 $(ARGS)

# colcon copies the sources, while pip's editable install only needs to hear of new interfaces.
$(DONE)/package: $(BUILD_INPUTS) $(if $(ROS_DISTRO),$(SOURCES))
	scripts/setup package
	@mkdir -p $(DONE) && touch $@

$(DONE)/prepared: $(DONE)/package $(SOURCES)
	scripts/setup prepare
	@touch $@

$(DONE)/words: $(DONE)/prepared
	.venv/bin/ortho fetch-words
	@touch $@

$(DONE)/arm $(DONE)/research $(DONE)/test: $(DONE)/%: requirements/%.txt | $(DONE)/package
	scripts/setup $*
	@touch $@

$(DONE)/gazebo: requirements/gazebo.txt | $(DONE)/package
	scripts/setup gazebo
	@touch $@
