"""Results as tables, figures and pages. Import from the modules: some of them load Matplotlib."""
