# Each target but `zip` first builds the environment in .env, if it is not there.
override ENV := $(CURDIR)/.env
CONDA := $(shell command -v micromamba || command -v mamba || command -v conda)
LIVE := $(if $(filter conda,$(notdir $(CONDA))),--no-capture-output)
# Activation turns PROJ's network access on, so these are set after it.
RUN = "$(CONDA)" run $(LIVE) -p "$(ENV)" env PROJ_NETWORK=OFF QT_QPA_PLATFORM=offscreen
ONE_THREAD := OMP_NUM_THREADS=1 MKL_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1
UNPACKED := build/unpacked

.PHONY: demo test lint zip check-zip bench model env

demo: env
	$(RUN) python -m yolso.tools.demo $(if $(SHEET),"$(SHEET)")

# PyTorch never loads into QGIS, so the tests that import it have a process of their own.
test: env
	$(RUN) $(ONE_THREAD) python -m pytest -q -n 2 --dist loadfile --ignore tests/learning
	$(RUN) $(ONE_THREAD) python -m pytest -q -n 2 --dist loadfile tests/learning

lint: env
	$(RUN) ruff check .
	$(RUN) ruff format --check .
	$(RUN) MYPYPATH="$(ENV)/qgis-plugins" mypy -p yolso
	$(RUN) lint-imports --no-cache

zip:
	$(or $(shell command -v python3),python) tools/make_zip.py

# QGS105 forbids passing iface on. The QGS2 rules are experimental, and match Qt's methods by name.
check-zip: env zip
	rm -rf $(UNPACKED)
	$(RUN) python -m zipfile -e dist/yolso.zip $(UNPACKED)
	$(RUN) bandit -q -r $(UNPACKED)
	$(RUN) flake8 --isolated --select QGS --extend-ignore QGS105,QGS201,QGS202 $(UNPACKED)
	cd $(UNPACKED) && $(RUN) detect-secrets-hook $$(find . -type f)

# ONLY=speed runs one benchmark. FULL=1 adds the slow recipes.
bench: env
	$(RUN) python -m yolso.benchmarks $(ONLY) $(if $(FULL),--full)

model: env
	$(RUN) python -m yolso.models.recipe $(if $(SEED),--seed $(SEED))

env:
	$(if $(CONDA),,$(error Install micromamba, mamba or conda, which this needs to set up QGIS))
	@cmp -s environment.yml "$(ENV)/environment.yml" || { \
		set -e; rm -rf "$(ENV)"; \
		"$(CONDA)" env create -y -q -p "$(ENV)" -f environment.yml; \
		$(RUN) python -m pip install -q --no-deps qgis-stubs==0.5.0; \
		cp environment.yml "$(ENV)/environment.yml"; }
	@# The checkout is the package, whatever its folder is called.
	@mkdir -p "$(ENV)/qgis-plugins" && ln -sfn "$(CURDIR)" "$(ENV)/qgis-plugins/yolso"
	@echo "$(ENV)/qgis-plugins" > "$(ENV)/lib/python3.12/site-packages/yolso.pth"
