# gradbook keeps its own stages here in step with params.yaml. Stages that you add are left alone.
stages:
  link:
    cmd: gradbook link
    outs:
    - .gradbook/linked:
        cache: false
  prepare:
    cmd: gradbook prepare
    deps:
    - .gradbook/linked
    - ${data.path}
    - .gradbook/installed/params
    - .gradbook/installed/data
    - .gradbook/installed/features
    - .gradbook/installed/analysis
    - .gradbook/installed/tasks
    - .gradbook/installed/workflows/project.py
    - .gradbook/installed/networks/__init__.py
    - .gradbook/installed/networks/catalog.py
    - .gradbook/installed/training/__init__.py
    - .gradbook/installed/training/startup.py
    - .gradbook/installed/workflows/prepare.py
    params:
    - task
    - data
    - split
    - model.pretrained
    outs:
    - data/prepared
  baseline:
    cmd: gradbook baseline
    deps:
    - data/prepared
    - .gradbook/installed/params
    - .gradbook/installed/data
    - .gradbook/installed/features
    - .gradbook/installed/analysis
    - .gradbook/installed/tasks
    - .gradbook/installed/workflows/project.py
    - .gradbook/installed/networks/__init__.py
    - .gradbook/installed/networks/catalog.py
    - .gradbook/installed/workflows/baseline.py
    params:
    - task
    outs:
    - reports/baselines
  train:
    cmd: gradbook train
    deps:
    - data/prepared
    - .gradbook/installed/params
    - .gradbook/installed/data
    - .gradbook/installed/features
    - .gradbook/installed/analysis
    - .gradbook/installed/tasks
    - .gradbook/installed/workflows/project.py
    - .gradbook/installed/nn
    - .gradbook/installed/explain
    - .gradbook/installed/networks
    - .gradbook/installed/training
    - .gradbook/installed/shipping
    - .gradbook/installed/workflows/fitting.py
    - .gradbook/installed/workflows/fitter.py
    - .gradbook/installed/workflows/continuation.py
    - .gradbook/installed/workflows/train.py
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
    cmd: gradbook evaluate
    deps:
    - data/prepared
    - models
    - .gradbook/installed/params
    - .gradbook/installed/data
    - .gradbook/installed/features
    - .gradbook/installed/analysis
    - .gradbook/installed/tasks
    - .gradbook/installed/workflows/project.py
    - .gradbook/installed/nn
    - .gradbook/installed/explain
    - .gradbook/installed/networks
    - .gradbook/installed/training
    - .gradbook/installed/shipping
    - .gradbook/installed/workflows/fitting.py
    - .gradbook/installed/workflows/fitter.py
    - .gradbook/installed/workflows/continuation.py
    - .gradbook/installed/workflows/health.py
    - .gradbook/installed/workflows/illustrations.py
    - .gradbook/installed/workflows/subject.py
    - .gradbook/installed/workflows/revisions.py
    - .gradbook/installed/workflows/evaluate.py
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
    cmd: gradbook report
    deps:
    - data/prepared
    - reports/baselines
    - reports/evaluation
    - metrics/scores.json
    - metrics/resamples.json
    - metrics/history.csv
    - .gradbook/installed/params
    - .gradbook/installed/data
    - .gradbook/installed/features
    - .gradbook/installed/analysis
    - .gradbook/installed/tasks
    - .gradbook/installed/workflows/project.py
    - .gradbook/installed/networks/__init__.py
    - .gradbook/installed/networks/catalog.py
    - .gradbook/installed/report
    - .gradbook/installed/workflows/revisions.py
    - .gradbook/installed/workflows/report.py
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
