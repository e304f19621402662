install_data('cuguard/__init__.py', 'cuguard/__main__.py', 'cuguard/py.typed',
  'cuguard/pytest_plugin.py', install_dir: private_libdir / 'python/cuguard')
