%%MatrixMarket matrix coordinate real general
1 10 2
1 4 1
1 9 1
