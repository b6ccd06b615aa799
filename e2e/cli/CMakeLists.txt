add_dependencies(e2e_cli kubectl-berth)
