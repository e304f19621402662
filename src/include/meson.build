install_headers('cuguard.h')
install_headers('cuguard/catch2.h', 'cuguard/gtest.h', 'cuguard/listener.h', subdir: 'cuguard')
