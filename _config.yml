# Title, author and addresses are set here and nowhere else.
title: Choosing predictors
author: The qmib contributors
repository:
  url: "" # such as https://github.com/OWNER/NAME
html:
  baseurl: "" # the published site, such as https://OWNER.github.io/NAME/
  extra_footer: ""

copyright: ""
only_build_toc_files: true
exclude_patterns: [".*", _build, dist, docs, my-notebooks, slides, tests]
bibtex_bibfiles: [chapters/references.bib]

execute:
  execute_notebooks: cache
  timeout: 1200
  stderr_output: error

parse:
  myst_enable_extensions: [colon_fence, deflist, dollarmath, substitution]

launch_buttons:
  notebook_interface: ""
  binderhub_url: ""
  colab_url: ""

latex:
  latex_engine: xelatex
  use_jupyterbook_latex: false
  latex_documents:
    targetname: book.tex

sphinx:
  local_extensions:
    execution: chapters/_ext
    exercises: chapters/_ext
    answer_keys: chapters/_ext
    glossary: chapters/_ext
    signposts: chapters/_ext
    cell_figures: chapters/_ext
    wide_figures: chapters/_ext
    citations: chapters/_ext
    fold_names: chapters/_ext
    search: chapters/_ext
    site_assets: chapters/_ext
    downloads: chapters/_ext
    paper: chapters/_ext
  recursive_update: true
  config:
    language: en_GB
    nb_execution_raise_on_error: true
    nb_execution_show_tb: true
    numfig_format: {figure: Figure %s, section: Section %s}
    math_eqref_format: "({number})"
    html_static_path: [chapters/_static]
    html_css_files: [book.css]
    html_js_files: [book.js, terms.js, practice.js]
    templates_path: [chapters/_templates]
    html_favicon: chapters/_static/icon.svg
    html_copy_source: false # the sources hold the solutions
    html_show_copyright: false
    html_use_index: false
    html_theme_options:
      navbar_persistent: [] # the stock value breaks the contents button on a phone
      back_to_top_button: false # it would lie over the text on a phone
      use_download_button: false
      use_fullscreen_button: false
      home_page_in_toc: true
      pygments_light_style: github-light-high-contrast
      pygments_dark_style: github-dark-high-contrast
