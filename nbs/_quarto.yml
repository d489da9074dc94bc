project:
  type: website
  post-render: python ../tools/finish_site.py

format:
  html:
    theme: default # the named themes fetch fonts from elsewhere
    html-math-method: mathml # and MathJax would be fetched too
    css: [experiments/report.css, styles.css]
    include-after-body: keyboard.html
    toc: true
    grid:
      body-width: 960px
      sidebar-width: 290px

website:
  search:
    show-item-context: parent # so that a hit names its model
  page-navigation: true
  sidebar:
    style: docked
    collapse-level: 1
    contents:
      - section: Start
        contents:
          - { text: Home, href: index.ipynb }
          - guide/tutorial.ipynb
          - guide/running.ipynb
      - section: Findings
        contents:
          - { text: All the answers, href: findings.ipynb }
          - section: The replication
            contents:
              - experiments/replication.ipynb
              - experiments/controls.ipynb
              - experiments/quota.ipynb
              - experiments/representation.ipynb
              - experiments/expression.ipynb
              - experiments/ecology.ipynb
              - experiments/native.ipynb
              - experiments/stability.ipynb
              - experiments/cutoff.ipynb
              - experiments/staging.ipynb
          - section: What do learning and inheriting do?
            contents:
              - experiments/why.ipynb
              - experiments/baldwin.ipynb
          - section: Does inheriting evolve?
            contents:
              - experiments/invasion.ipynb
              - experiments/evolving-writeback.ipynb
              - experiments/long-run.ipynb
              - experiments/foresight.ipynb
          - section: How general is it?
            contents:
              - experiments/robustness.ipynb
              - experiments/phase.ipynb
              - experiments/critical-quota.ipynb
              - experiments/yoked.ipynb
              - experiments/changing-world.ipynb
              - experiments/space.ipynb
              - experiments/learners.ipynb
              - experiments/sensitivity.ipynb
          - section: Foragers
            contents:
              - experiments/forage-inputs.ipynb
              - experiments/forage-social.ipynb
              - experiments/forage-plastic.ipynb
          - section: The guild
            contents:
              - experiments/guild-speciation.ipynb
              - experiments/guild-adaptation.ipynb
              - experiments/guild-economy.ipynb
              - experiments/guild-learning.ipynb
          - section: Our own methods
            contents:
              - experiments/coverage.ipynb
              - experiments/benchmark.ipynb
              - experiments/benchmark-extensions.ipynb
      - section: The lattice model
        contents:
          - auto: lattice/*.ipynb
          - { section: Our extensions, contents: lattice/extensions/*.ipynb }
          - { section: Its speed tricks, contents: lattice/fast/*.ipynb }
      - section: How to
        contents:
          - guide/own_sweep.ipynb
          - { text: An example sweep, href: experiments/sweep.ipynb }
          - guide/designs.ipynb
          - guide/changes.ipynb
          - guide/invade.ipynb
          - guide/populations.ipynb
          - guide/learning.ipynb
          - guide/own_control.ipynb
          - guide/own_rules.ipynb
          - guide/measurements.ipynb
          - guide/inside.ipynb
          - guide/explore.ipynb
          - guide/own_model.ipynb
          - guide/cubes.ipynb
          - guide/robustness.ipynb
          - guide/scale.ipynb
          - guide/forage.ipynb
          - guide/guild.ipynb
          - guide/develop.ipynb
      - section: Reference
        contents:
          - guide/api.ipynb
          - reference/lattice.ipynb
          - reference/functions.ipynb
          - reference/plots.ipynb
          - reference/terms.ipynb
          - reference/life.ipynb
          - reference/forage.ipynb
          - reference/guild.ipynb
          - guide/cite.ipynb
      - section: Internals
        contents:
          - section: The forage model
            contents:
              - auto: forage/*.ipynb
              - { section: Its speed tricks, contents: forage/fast/*.ipynb }
          - section: The guild model
            contents:
              - auto: guild/*.ipynb
              - { section: Its speed tricks, contents: guild/fast/*.ipynb }
          - { section: Running and storing, contents: run/*.ipynb }
          - { section: Statistics, contents: stats/*.ipynb }
          - { section: Figures, contents: analysis/*.ipynb }
          - { section: Judging claims, contents: replication/*.ipynb }
          - { section: Experiments as programs, contents: study/*.ipynb }
          - { section: Timings, contents: benchmark/*.ipynb }
          - { section: Foundations, contents: core/*.ipynb }

metadata-files: [nbdev.yml]
