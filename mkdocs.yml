site_name: rollick
site_description: A fast reinforcement-learning engine
site_dir: build/site
use_directory_urls: false
strict: true
hooks: [scripts/site_hooks.py]
extra_css: [site.css]

theme:
  name: readthedocs
  highlightjs: false # It would come from another site. Pygments colours the code instead.
  navigation_depth: 2
  sticky_navigation: false

markdown_extensions:
  - codehilite: {guess_lang: false, noclasses: true, pygments_style: friendly}
  - toc: {permalink: true}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Start: [installing.md, Tutorial: tutorial.md]
  - Guides:
      [from-sb3.md, algorithms.md, not-learning.md, slow.md, own-games.md, proofs.md, rocket-league.md, gpus.md, clusters.md]
  - Runs: [training.md, python.md, solve.md, sweeps.md, profiling.md]
  - Envs: [python-envs.md, agents.md, pixels.md, curricula.md, envs.md, plugins.md, gymnasium.md]
  - Algorithms: [ppo.md, off-policy.md, offline.md, q-learning.md, alphazero.md, muzero.md]
  - Networks: [networks.md, precision.md, importing.md, torch.md]
  - Games: [games.md, playing.md, narde.md]
  - Graphs: [graph-files.md, ranker.md, rules.md, proof-env.md]
  - Deploying: [deploying.md, onnx.md]
  - Reference: [commands.md, options.md, python-api.md, headers.md, files.md, performance.md, architecture.md]
