"""PoseFormer as Zheng et al. describe it, which looks at later frames and gives free joint positions."""
