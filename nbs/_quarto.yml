project:
  type: website
  post-render: python ../tools/finish_site.py

format:
  html:
    theme: default # the named themes fetch fonts from elsewhere
    html-math-method: mathml # and MathJax would be fetched too
    css: styles.css
    include-after-body: keyboard.html
    toc: true
    grid:
      body-width: 960px

website:
  search: true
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
          - section: The replication
            contents:
              - { text: Scorecard, href: experiments/replication.ipynb }
              - { text: controls, href: experiments/controls.ipynb }
              - { text: quota, href: experiments/quota.ipynb }
              - { text: representation, href: experiments/representation.ipynb }
              - { text: expression, href: experiments/expression.ipynb }
              - { text: ecology, href: experiments/ecology.ipynb }
              - { text: native, href: experiments/native.ipynb }
              - { text: stability, href: experiments/stability.ipynb }
              - { text: cutoff, href: experiments/cutoff.ipynb }
              - { text: staging, href: experiments/staging.ipynb }
          - section: Does inheriting evolve?
            contents:
              - { text: invasion, href: experiments/invasion.ipynb }
              - { text: evolving-writeback, href: experiments/evolving-writeback.ipynb }
          - section: How general is it?
            contents:
              - { text: phase, href: experiments/phase.ipynb }
              - { text: critical-quota, href: experiments/critical-quota.ipynb }
              - { text: yoked, href: experiments/yoked.ipynb }
              - { text: changing-world, href: experiments/changing-world.ipynb }
              - { text: space, href: experiments/space.ipynb }
              - { text: learners, href: experiments/learners.ipynb }
              - { text: sensitivity, href: experiments/sensitivity.ipynb }
          - section: Foragers
            contents:
              - { text: forage-inputs, href: experiments/forage-inputs.ipynb }
              - { text: forage-social, href: experiments/forage-social.ipynb }
              - { text: forage-plastic, href: experiments/forage-plastic.ipynb }
          - section: The guild
            contents:
              - { text: guild-speciation, href: experiments/guild-speciation.ipynb }
              - { text: guild-adaptation, href: experiments/guild-adaptation.ipynb }
              - { text: guild-economy, href: experiments/guild-economy.ipynb }
              - { text: guild-learning, href: experiments/guild-learning.ipynb }
          - section: Our own methods
            contents:
              - { text: coverage, href: experiments/coverage.ipynb }
              - { text: benchmark, href: experiments/benchmark.ipynb }
              - { text: benchmark-extensions, href: experiments/benchmark-extensions.ipynb }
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
          - guide/evolve.ipynb
          - guide/geometry.ipynb
          - guide/own_control.ipynb
          - guide/own_rules.ipynb
          - guide/measurements.ipynb
          - guide/inside.ipynb
          - guide/explore.ipynb
          - guide/own_model.ipynb
          - guide/cubes.ipynb
          - guide/publishing.ipynb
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
