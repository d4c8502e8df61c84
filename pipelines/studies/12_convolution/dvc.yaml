# gradbook keeps its own stages here in step with params.yaml. Stages that you add are left alone.
stages:
  link:
    cmd: gradbook link
    outs:
    - .gradbook/linked:
        cache: false
  study:
    cmd: gradbook study
    deps:
    - .gradbook/linked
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
    - .gradbook/installed/report
    - .gradbook/installed/workflows/health.py
    - .gradbook/installed/workflows/prepare.py
    - .gradbook/installed/workflows/own_data.py
    - .gradbook/installed/workflows/quiet.py
    - .gradbook/installed/workflows/ranges.py
    - .gradbook/installed/workflows/study
    params:
    - params.yaml:
    outs:
    - reports/study/results.json:
        cache: false
    - reports/study/table.csv:
        cache: false
    - reports/study/figure.svg:
        cache: false
