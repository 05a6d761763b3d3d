%%MatrixMarket matrix coordinate real general
1 10 2
1 3 1
1 10 1
