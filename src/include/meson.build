install_headers('cuguard.h')
