# gradbook keeps its own stages here in step with params.yaml. Stages that you add are left alone.
stages:
  prepare:
    cmd: gradbook --source src/gradbook prepare
    deps:
    - src/gradbook/params
    - src/gradbook/data
    - src/gradbook/features
    - src/gradbook/analysis
    - src/gradbook/tasks
    - src/gradbook/workflows/project.py
    - src/gradbook/networks/__init__.py
    - src/gradbook/networks/catalog.py
    - src/gradbook/training/__init__.py
    - src/gradbook/training/startup.py
    - src/gradbook/workflows/prepare.py
    params:
    - task
    - data
    - split
    - model.pretrained
    outs:
    - data/prepared
  baseline:
    cmd: gradbook --source src/gradbook baseline
    deps:
    - data/prepared
    - src/gradbook/params
    - src/gradbook/data
    - src/gradbook/features
    - src/gradbook/analysis
    - src/gradbook/tasks
    - src/gradbook/workflows/project.py
    - src/gradbook/networks/__init__.py
    - src/gradbook/networks/catalog.py
    - src/gradbook/workflows/baseline.py
    params:
    - task
    outs:
    - reports/baselines
  train:
    cmd: gradbook --source src/gradbook train
    deps:
    - data/prepared
    - src/gradbook/params
    - src/gradbook/data
    - src/gradbook/features
    - src/gradbook/analysis
    - src/gradbook/tasks
    - src/gradbook/workflows/project.py
    - src/gradbook/nn
    - src/gradbook/explain
    - src/gradbook/networks
    - src/gradbook/training
    - src/gradbook/shipping
    - src/gradbook/workflows/fitting.py
    - src/gradbook/workflows/fitter.py
    - src/gradbook/workflows/continuation.py
    - src/gradbook/workflows/train.py
    params:
    - task
    - seed
    - augment
    - model
    - train
    - evaluate.metric
    outs:
    - models
    plots:
    - metrics/history.csv:
        cache: false
        x: epoch
        y: val_loss
  evaluate:
    cmd: gradbook --source src/gradbook evaluate
    deps:
    - data/prepared
    - models
    - src/gradbook/params
    - src/gradbook/data
    - src/gradbook/features
    - src/gradbook/analysis
    - src/gradbook/tasks
    - src/gradbook/workflows/project.py
    - src/gradbook/nn
    - src/gradbook/explain
    - src/gradbook/networks
    - src/gradbook/training
    - src/gradbook/shipping
    - src/gradbook/workflows/fitting.py
    - src/gradbook/workflows/fitter.py
    - src/gradbook/workflows/continuation.py
    - src/gradbook/workflows/health.py
    - src/gradbook/workflows/illustrations.py
    - src/gradbook/workflows/subject.py
    - src/gradbook/workflows/revisions.py
    - src/gradbook/workflows/evaluate.py
    params:
    - task
    - seed
    - augment
    - model
    - train
    - evaluate
    outs:
    - reports/evaluation
    metrics:
    - metrics/scores.json:
        cache: false
    - metrics/resamples.json:
        cache: false
  report:
    cmd: gradbook --source src/gradbook report
    deps:
    - data/prepared
    - reports/baselines
    - reports/evaluation
    - metrics/scores.json
    - metrics/resamples.json
    - metrics/history.csv
    - src/gradbook/params
    - src/gradbook/data
    - src/gradbook/features
    - src/gradbook/analysis
    - src/gradbook/tasks
    - src/gradbook/workflows/project.py
    - src/gradbook/networks/__init__.py
    - src/gradbook/networks/catalog.py
    - src/gradbook/report
    - src/gradbook/workflows/revisions.py
    - src/gradbook/workflows/report.py
    params:
    - params.yaml:
    outs:
    - reports/findings.json
    - reports/index.html
    - reports/errors.csv
    - reports/doubtful_labels.csv
plots:
- loss:
    x: epoch
    y:
      metrics/history.csv:
      - loss
      - val_loss
