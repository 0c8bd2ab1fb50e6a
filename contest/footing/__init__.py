"""What the three parts share: input checks, tables, noise models, seeding and plot style."""
