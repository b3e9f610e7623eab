Task = module = None
