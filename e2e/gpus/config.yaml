# On n2 the two orders differ. The tests take Slurm's indexes to follow PCI addresses.
gpus: {indexOrder: pci}
