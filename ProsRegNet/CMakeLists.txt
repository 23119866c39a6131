prosregnet_add_module()
