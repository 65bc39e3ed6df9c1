load_from:
  - python_module: {module_name: crs_assets.definitions, attribute: demo, location_name: demo}
  - python_module: {module_name: crs_assets.definitions, attribute: paper, location_name: paper}
