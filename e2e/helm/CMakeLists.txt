add_dependencies(e2e_helm kubectl-berth)
