project('consumer', 'c', default_options: ['buildtype=debug'])
executable('in_c', 'overrun.c', dependencies: dependency('cuguard'))
