bitlathe_add_pytest(test_install.py LABEL packaging)
